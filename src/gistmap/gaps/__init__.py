"""Join topics to matches: what do people keep asking that no document answers?"""
