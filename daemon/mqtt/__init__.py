"""The daemon's side of MQTT, which runs on the event loop, and the connection clients share."""
