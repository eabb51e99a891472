"""What the model can call. `offered` lists the built-in tools."""
