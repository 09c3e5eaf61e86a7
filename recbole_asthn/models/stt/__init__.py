"""STT: spatiotemporal trajectory matching, reconstructed from the prose of its paper. See `docs/stt.md`."""
