"""What a machine says about rows of data."""
