"""Drawing fine-tuning sets, fine-tuning on them, and the paper's experiment."""
