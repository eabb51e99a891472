"""The indexes of terms and vectors, and the analyser that makes the terms."""
