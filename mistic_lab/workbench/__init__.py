"""The MISTIC door: cvSet, svmSet and their helpers."""
