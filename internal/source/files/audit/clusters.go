package audit

import (
	"fmt"
	"slices"
	"strings"
)

// maxClusters bounds the clusters that are judged in one run.
const maxClusters = 100

var errTooManyClusters = fmt.Errorf("its records name more than %d clusters; pass fewer at a time", maxClusters)

// cluster is the cluster that a log record names. place tells two clusters of the same name apart: it is their project and
// location, their resource group or their account.
type cluster struct{ Name, place string }

// mayBe reports whether two records can name the same cluster. An export may have only the name.
func (c cluster) mayBe(other cluster) bool {
	samePlace := c.place == other.place || c.place == "" || other.place == ""
	return samePlace && strings.EqualFold(c.Name, other.Name)
}

// Clusters has the clusters that the records name.
type Clusters []cluster

// Add records a cluster if it is new, and returns its number, counted from 1. The number is 0 for a record that names no cluster.
func (s *Clusters) Add(named cluster) (number int, err error) {
	if named.Name == "" {
		return 0, nil
	}
	at := slices.IndexFunc(*s, named.mayBe)
	// Copy the strings, so that they do not keep the event in memory.
	switch {
	case at < 0 && len(*s) == maxClusters:
		return 0, errTooManyClusters
	case at < 0:
		*s = append(*s, cluster{Name: strings.Clone(named.Name), place: strings.Clone(named.place)})
		return len(*s), nil
	case (*s)[at].place == "":
		// The earlier records of this cluster had only its name.
		(*s)[at].place = strings.Clone(named.place)
	}
	return at + 1, nil
}

// Labels returns the name of each cluster by its number, with the place only where the name does not tell.
// While the records name at most one cluster, all data is taken to be of that one, and it needs no name.
func (s *Clusters) Labels() []string {
	labels := make([]string, len(*s)+1)
	if len(*s) < 2 {
		return labels
	}
	for i, named := range *s {
		labels[i+1] = named.Name
		if slices.ContainsFunc(*s, func(other cluster) bool { return other.Name == named.Name && other != named }) {
			labels[i+1] = named.place + "/" + named.Name
		}
	}
	return labels
}
