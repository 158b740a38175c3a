from earcore.cli import main

main()
