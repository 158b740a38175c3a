"""The detector, which tells assertions from questions, commands and fragments."""
