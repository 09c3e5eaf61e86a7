# Counting has no settings.
