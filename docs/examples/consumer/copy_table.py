"""Reads a ledger topic to its present end, and prints the table's rows as JSON lines.

Usage: copy_table.py KAFKA REGISTRY_URL TOPIC
"""

import json
import os
import sys
import uuid
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

Row = dict[str, Any]


def read_table(kafka: str, registry_url: str, topic: str) -> list[Row]:
    credentials = "reader:" + os.environ.get("DATASPONGE_TOKEN", "")
    decode = AvroDeserializer(SchemaRegistryClient({"url": registry_url, "basic.auth.user.info": credentials}))
    consumer = Consumer({
        "bootstrap.servers": kafka,
        "group.id": f"copy-{uuid.uuid4()}",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "isolation.level": "read_committed",
    })
    unfinished = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
    if not unfinished:
        sys.exit(f"There is no topic {topic}; `datasponge source list --json` shows the topics.")
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unfinished])

    # The key's bytes identify a row, whatever its columns are.
    rows: dict[bytes | None, Row] = {}
    while unfinished:
        message = consumer.poll(1.0)
        if message is None:
            continue
        if error := message.error():
            if error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            unfinished.discard(message.partition())
            continue
        change: Any = decode(message.value(), SerializationContext(topic, MessageField.VALUE))
        if change is None or change["op"] == "d":
            rows.pop(message.key(), None)
        else:
            rows[message.key()] = change["after"] | (change["exact"]["after"] if change["exact"] else {})
    consumer.close()
    return list(rows.values())


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    for row in read_table(*sys.argv[1:]):
        print(json.dumps(row, default=str))
