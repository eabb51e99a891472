"""What people said: channels, members, messages and their conversations."""
