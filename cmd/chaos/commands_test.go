package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/views"
)

// run runs a command at a node. A failure's output is in its error.
func (n *node) run(ctx context.Context, args ...string) ([]byte, error) {
	var complaint strings.Builder
	command := n.CommandContext(ctx, args...)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return output, fmt.Errorf("`%.60s` at %s: %w: %s%s", strings.Join(args, " "), n.name, err, &complaint, output)
	}
	return output, nil
}

// insist does as an operator would: it tries at one node after another until that works.
func (s *suite) insist(first int, what string, try func(context.Context, *node) error) {
	var refusal string
	s.await(what, func(ctx context.Context) error {
		first++
		err := try(ctx, s.nodes[first%len(s.nodes)])
		if err != nil && ctx.Err() == nil {
			if refusal == "" {
				refusal = strings.TrimSpace(err.Error())
				s.note("trying again: %.300s", refusal)
			}
			s.sleep(300 * time.Millisecond)
		}
		return err
	})
}

func (s *suite) command(first int, args ...string) {
	s.insist(first, "`"+strings.Join(args[:min(3, len(args))], " ")+"` to succeed", func(ctx context.Context, n *node) error {
		_, err := n.run(ctx, args...)
		return err
	})
}

func (n *node) status(ctx context.Context) (status api.Status, err error) {
	output, err := n.run(ctx, "status", "--json")
	if err == nil {
		err = json.Unmarshal(output, &status)
	}
	return status, err
}

// owners returns the node of each job.
func (s *suite) owners() map[string]string {
	owners := map[string]string{}
	s.insist(0, "`status` to name the source's node", func(ctx context.Context, n *node) error {
		// A node that is still finding its way back may be slow to answer, and any other will do.
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		status, err := n.status(ctx)
		clear(owners)
		for _, member := range status.Nodes {
			for _, job := range member.Jobs {
				owners[job] = member.Name
			}
		}
		if err == nil && owners["source/bank"] == "" {
			return fmt.Errorf("%s lists %v", n.name, status.Nodes)
		}
		return err
	})
	return owners
}

func (s *strike) rebuild() {
	name := s.views[s.dice[0]%len(s.views)].name
	s.announce(name)
	s.command(s.dice[1], "view", "rebuild", name)
}

// promote makes a view's next version, promotes it and drops the one before, each at another node.
func (s *strike) promote() {
	v := s.sqlViews()[s.dice[0]%len(s.sqlViews())]
	old := v.version
	v.version++
	s.note("promote: %s to version %d", v.name, v.version)
	s.command(s.dice[1], "view", "create", v.name, "--sql", v.query())
	s.command(s.dice[1]+1, "view", "promote", v.name, strconv.Itoa(v.version))
	s.note("%s is promoted", v.name)
	s.insist(s.dice[1]+2, "the old version to be dropped", func(ctx context.Context, n *node) error {
		_, err := n.run(ctx, "view", "drop", v.name, "--version", strconv.Itoa(old))
		if err == nil {
			return nil
		}
		// An earlier try may have worked, and lost only its answer.
		status, _ := n.status(ctx)
		has := func(version int) bool {
			return slices.ContainsFunc(status.Views, func(listed views.Status) bool { return listed.Name == v.name && listed.Version == version })
		}
		if has(v.version) && !has(old) {
			return nil
		}
		return err
	})
}
