"""Tables from and to frames and files, for probing and NLI alike."""
