"""Drawing: passes into layers in linear light, the crop that a model works on, and the merge."""
