package controllers

import (
	"context"
	"time"
)

// maxClientSearch is short, because "kubectl driftcheck top" should answer within six seconds.
// A pod that has not been found by then is left out.
const maxClientSearch = time.Second

// FindClients looks for the pods of the clients that the top command ranks highest. It reads no log.
func (s *Search) FindClients(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, maxClientSearch)
	defer cancel()
	if s.wanted = s.Out.WantedClients(); len(s.wanted) > 0 {
		s.findPods(ctx)
	}
}
