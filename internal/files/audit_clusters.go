package files

import (
	"errors"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

var errManyClusters = errors.New("their audit events are judged as one cluster's, so a finding may mix them; give one cluster at a time")

// cluster is one that a record names. Two of one name differ by their project, location, resource group or account.
type cluster struct{ name, place string }

// mayBe allows for an export that has the name alone.
func (c cluster) mayBe(other cluster) bool {
	samePlace := c.place == other.place || c.place == "" || other.place == ""
	return samePlace && strings.EqualFold(c.name, other.name)
}

// clusterSet has the first few clusters that the records name.
type clusterSet []cluster

func (s *clusterSet) add(named cluster) {
	const enough = 100
	if named.name == "" || len(*s) == enough {
		return
	}
	at := slices.IndexFunc(*s, named.mayBe)
	// Clones keep no event's text alive.
	switch {
	case at < 0:
		*s = append(*s, cluster{name: strings.Clone(named.name), place: strings.Clone(named.place)})
	case (*s)[at].place == "":
		(*s)[at].place = strings.Clone(named.place)
	}
}

// problems names the clusters if there are several, with the place only where the name does not tell.
func (s *clusterSet) problems() []Problem {
	if len(*s) < 2 {
		return nil
	}
	var names []string
	for _, named := range *s {
		hasNamesake := slices.ContainsFunc(*s, func(other cluster) bool { return other.name == named.name && other != named })
		names = append(names, plain.Pick(hasNamesake, named.place+"/"+named.name, named.name))
	}
	slices.Sort(names)
	return []Problem{{File: "the clusters " + plain.List(names, 3), Cause: errManyClusters}}
}
