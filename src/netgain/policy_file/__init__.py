"""The saved policy: its format, and the checks that it passes when it is loaded."""
