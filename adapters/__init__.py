"""Translation between each platform and the engine. No decisions are made here. Internal to lorebot."""
