"""The one ray caster that every sensor uses. Only a world that casts rays compiles it."""
