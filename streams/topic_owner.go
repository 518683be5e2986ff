package streams

// IsTopicOf reports whether a topic has the name of one of a source's tables.
func (l *Lake) IsTopicOf(source, topic string) bool { return l.names.IsTableOf(source, topic) }
