package audit

const (
	// A request is remembered until at least this many others have been read.
	minRemembered = 200_000
	// One in spotCheck requests is remembered permanently, up to maxSpotChecks of them. If such a request comes again after the
	// others were forgotten, some copies have gone undetected.
	spotCheck     = 1024
	maxSpotChecks = 200_000
)

// Copies detects the requests that were read before: in an export that overlaps another, or at an earlier audit stage.
// To bound its memory, it forgets old requests. The zero value is ready.
type Copies struct {
	// started has the long-running requests, such as watches, and answered has all others. A long-running request is logged
	// again when it ends, many minutes later, so it is kept apart, where the many short requests cannot push it out.
	started, answered recentSet
	spotChecks        map[uint64]bool
	// Missed means that some copies came too late to be detected.
	Missed bool
}

// IsCopy reports whether the event's request was read before. If not, it records the request, so call it only once for each event.
// The event must have an object.Request. A request without a fingerprint is never taken for a copy.
func (c *Copies) IsCopy(event *Event) bool {
	fingerprint := event.fingerprint
	switch {
	case fingerprint == 0:
		return false
	case c.started.has(fingerprint), c.answered.has(fingerprint):
		return true
	case event.hasOnlyStarted:
		c.started.add(fingerprint)
	default:
		c.answered.add(fingerprint)
	}
	if fingerprint%spotCheck == 0 {
		c.Missed = c.Missed || c.spotChecks[fingerprint]
		if c.spotChecks == nil {
			c.spotChecks = map[uint64]bool{}
		}
		if len(c.spotChecks) < maxSpotChecks {
			c.spotChecks[fingerprint] = true
		}
	}
	return false
}

// recentSet drops its older half whenever the newer one is full.
type recentSet struct{ newer, older map[uint64]struct{} }

func (s *recentSet) has(item uint64) bool {
	if _, found := s.newer[item]; found {
		return true
	}
	_, found := s.older[item]
	return found
}

func (s *recentSet) add(item uint64) {
	if len(s.newer) >= minRemembered {
		clear(s.older)
		s.newer, s.older = s.older, s.newer
	}
	if s.newer == nil {
		s.newer = map[uint64]struct{}{}
	}
	s.newer[item] = struct{}{}
}
