"""What the product says of itself."""

VERSION = "0.2.0"
DISCLAIMER = "Beliefscope is research software, not a medical device."
