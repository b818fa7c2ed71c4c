"""Optional nodes. Each is off until its `enabled` setting is true."""
