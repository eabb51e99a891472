"""Sites and folders, whose documents are kept in sync with them."""
