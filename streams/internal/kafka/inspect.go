package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// settingsBatch is how many topics one request asks about.
const settingsBatch = 500

// A finding is one thing that is wrong with any number of topics. Its cause follows their names.
type finding struct{ cause, cure string }

// Inspect returns a warning, with its cure, for each way in which topics differ from their shapes.
// A topic that has no shape is held to Durability alone. With oneBroker, few replicas are in order.
func (c *Cluster) Inspect(ctx context.Context, topics map[string]Topic, shapes map[string]Shape, oneBroker bool) ([]string, error) {
	found := map[finding][]string{}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(topics)), settingsBatch) {
		answers, err := c.settingsOf(ctx, batch)
		if err != nil {
			return nil, err
		}
		for _, answer := range answers {
			topic := topics[answer.ResourceName]
			shape, known := shapes[topic.Name]
			wanted := Durability(topic.Replicas)
			if known {
				wanted = shape.Keep.Settings(topic.Replicas)
			}
			findings := compareSettings(answer, wanted)
			if known && topic.Partitions() != shape.Partitions {
				cure := "Kafka cannot take partitions away, so delete the topic while a node runs, and it is filled again"
				if shape.Precious {
					cure = "the lake uses only the first, so nothing is lost; keep the topic, and take the ACL Alter from whoever added them"
				}
				findings = append(findings, finding{fmt.Sprintf("%d partitions, and not %d", topic.Partitions(), shape.Partitions), cure})
			}
			if !oneBroker {
				findings = append(findings, checkReplicas(topic)...)
			}
			for _, one := range findings {
				found[one] = append(found[one], topic.Name)
			}
		}
	}
	var warnings []string
	for one, names := range found {
		warnings = append(warnings, fmt.Sprintf("%s %s; %s", subject(names), one.cause, one.cure))
	}
	slices.Sort(warnings)
	return warnings, nil
}

// settingsOf names the few settings that matter, where kadm would fetch all forty.
func (c *Cluster) settingsOf(ctx context.Context, topics []string) ([]kmsg.DescribeConfigsResponseResource, error) {
	settings := slices.Collect(maps.Keys(Compaction{}.Settings(Replicas)))
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: settings})
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, fmt.Errorf("ask Kafka for the topics' settings: %w", Explain(err))
	}
	return response.Resources, nil
}

func compareSettings(answer kmsg.DescribeConfigsResponseResource, wanted map[string]string) (findings []finding) {
	switch err := kerr.ErrorForCode(answer.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return []finding{{"settings that the lake may not read", cureFor(err)}}
	case err != nil:
		return []finding{{"settings that Kafka does not show: " + err.Error(), "check the brokers"}}
	}
	for _, setting := range answer.Configs {
		if value, matters := wanted[setting.Name]; matters && setting.Value != nil && !strings.EqualFold(strings.TrimSpace(*setting.Value), value) {
			findings = append(findings, finding{
				fmt.Sprintf("%s=%s, and the lake needs %s", setting.Name, *setting.Value, value),
				fmt.Sprintf("for each, run `kafka-configs --alter --topic TOPIC --add-config %s=%s`", setting.Name, value),
			})
		}
	}
	return findings
}

func checkReplicas(topic Topic) (findings []finding) {
	if topic.Replicas < Replicas {
		findings = append(findings, finding{
			fmt.Sprintf("a replication factor of %d, and not %d, so one lost broker can lose records", topic.Replicas, Replicas),
			"run three brokers, add replicas with `kafka-reassign-partitions`, and set min.insync.replicas=2",
		})
	}
	if topic.InSync < min(InSync, topic.Replicas) {
		findings = append(findings, finding{
			fmt.Sprintf("a partition with %d of its %d replicas in sync, and not %d", topic.InSync, topic.Replicas, min(InSync, topic.Replicas)),
			"start the brokers that are down, or let them catch up",
		})
	}
	return findings
}

// subject names a few of the topics, and counts the rest.
func subject(topics []string) string {
	const named = 3
	switch slices.Sort(topics); {
	case len(topics) == 1:
		return "topic " + topics[0] + " has"
	case len(topics) > named:
		return fmt.Sprintf("topics %s and %d more have", strings.Join(topics[:named], ", "), len(topics)-named)
	}
	return "topics " + strings.Join(topics, ", ") + " have"
}
