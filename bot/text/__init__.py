"""Working with text: Markdown, encodings, dates and plots."""
