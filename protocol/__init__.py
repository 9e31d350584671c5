"""What the three processes share: channels, messages, declared values and the kernel loader."""
