package names

// Audit names the topic that records who changed what.
func (n Namer) Audit() string { return n.join(ownTopics, "audit") }
