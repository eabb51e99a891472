"""Events coming in: the inbox, the event buffer, catching up and the joining notice."""
