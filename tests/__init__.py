import os
from pathlib import Path

# Tests and benchmarks alike keep Lab Streaming Layer on loopback.
os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_api.cfg"))
