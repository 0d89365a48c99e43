"""The matchers of an expected value, such as `$regex`."""
