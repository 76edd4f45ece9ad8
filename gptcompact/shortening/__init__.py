"""Fit a text into a number of tokens: any text by its ends, and an output by what matters."""
