"""The words of the user and the assistant that code selects for a record."""
