"""What a model is shown: rendering stored rows as parts, fitting them to a budget, and recording what was sent."""
