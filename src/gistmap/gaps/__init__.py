"""What do people keep asking that no document answers?"""
