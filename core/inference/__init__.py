"""The filter: its recursion, its methods and models, and the devices that they run on."""
