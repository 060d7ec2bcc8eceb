"""The MISTIC API: cvSet, svmSet and their helpers."""
