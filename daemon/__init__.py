"""Settings, record decoding, streams and their windows, and the MQTT service around them."""
