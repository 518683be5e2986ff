package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
)

func policyCommand() *cobra.Command {
	return group("policy", "Keep personal data out of the ledger, and require owners", policyAddCommand(),
		listing("policy", "List the policies, and the columns that each covers", showPolicies),
		reporting("check", "List what breaks a policy or does not fit its entity, and where raw values remain", "datasponge policy check",
			func(ctx context.Context, _ []string) (catalog.Audit, error) {
				return call[catalog.Audit](ctx, http.MethodGet, "/policy-check", nil)
			}, showPolicyCheck, func(audit catalog.Audit) error {
				if len(audit.Breaches) > 0 {
					return fmt.Errorf("the lake breaks its rules in %s; each line above has the cure", count(int64(len(audit.Breaches)), "place"))
				}
				return nil
			}),
		reporting("remove NAME", "Remove a policy, so that its columns are captured raw", "datasponge policy remove privacy", func(ctx context.Context, args []string) (catalog.Outcome, error) {
			return call[catalog.Outcome](ctx, http.MethodDelete, pathOf("policy", args[0]), nil)
		}, showChange("Removed policy")))
}

func policyAddCommand() *cobra.Command {
	var policy catalog.Policy
	var newKey bool
	c := reporting("add NAME RULE", "Add a policy, or replace the one of its name",
		"datasponge policy add privacy pseudonymise\ndatasponge policy add no_cards drop --tag card\ndatasponge policy add owned require-owner --for source,view",
		func(ctx context.Context, args []string) (catalog.Outcome, error) {
			policy.Name, policy.Rule = args[0], args[1]
			return call[catalog.Outcome](ctx, http.MethodPost, fmt.Sprintf("/policies?new_key=%t", newKey), policy)
		}, showChange("Added policy"))
	c.Long = c.Short + ".\n\nRULE is one of " + listed(catalog.Rules) + ". It returns once no more raw values are\nwritten, and says what the topics and the archive already hold."
	c.Flags().StringVar(&policy.Tag, "tag", "", "the tag of the columns that it covers (default personal)")
	c.Flags().StringSliceVar(&policy.For, "for", nil, "limit forbid-raw or require-owner to some of source, view and subject")
	c.Flags().BoolVar(&newKey, "new-key", false, "replace the key for pseudonyms, which changes every one in the lake")
	return c
}

func showPolicies(policies []catalog.PolicyStatus) {
	rows := [][]string{{"POLICY", "RULE", "TAG", "FOR", "COLUMNS"}}
	for _, policy := range policies {
		rows = append(rows, []string{policy.Name, policy.Rule, cmp.Or(policy.Tag, "-"), cmp.Or(listed(policy.For), "all"), listed(policy.Columns)})
	}
	printTable(rows)
}

func showPolicyCheck(audit catalog.Audit) {
	for _, breach := range audit.Breaches {
		say("Breach: %s.", printable(breach, ""))
	}
	if len(audit.Breaches) == 0 {
		say("Nothing breaks a policy.")
	}
	for _, remains := range audit.Remains {
		say("%s", printable(remains, ""))
	}
}
