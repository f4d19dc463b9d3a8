"""Detectors read the ledger and the meter, and put what is wrong into words."""
