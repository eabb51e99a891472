"""What an answer has read, as the model sees it: sources, quotations and prompt sections."""
