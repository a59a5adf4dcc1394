"""The experiments of the CGNet paper."""
