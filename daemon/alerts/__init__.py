"""The few changes that a person should hear of. The statistics are in `kernels.alerts`."""
