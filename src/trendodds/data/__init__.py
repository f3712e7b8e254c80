"""The series that every other package works on, its calendar and its labels."""
