package redact

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

const (
	// maxSpellings and maxSpellingBytes bound the values that are kept in clear, to be searched for.
	maxSpellings     = 20_000
	maxSpellingBytes = 16 << 20
	// A value over maxSearched is found only as the whole of a field.
	maxSearched = 8 << 10
)

var (
	// settingWords end the keys of a Secret that say where and as whom to log in. Their values are mostly names of other things too.
	settingWords = strings.Fields("user username login host hostname server port database db dbname name namespace " +
		"type provider region bucket project mode sslmode scheme protocol driver env environment level")
	// commonWords appear in so many ordinary texts that hiding them there would reveal the credential.
	commonWords = slices.Concat(switches, strings.Fields("admin root user guest test password secret token key value hidden "+
		"postgres mysql redis localhost kubernetes https://kubernetes.default.svc"))
)

// A Redactor learns a value into one of three sets. Those in known are hidden anywhere, even inside a word. Those in words are hidden
// where they stand alone. Those in placed are hidden only under the key that they were found under.
//
// A place is what the name of a key suggests about its value. It is ordinary if the name suggests no credential.

// Learn notes the credentials in objects, so that they are hidden wherever else they turn up. An object may be nil.
// A recording already has numbered stand-ins for its hidden values. standIns.avoid keeps other values from getting those numbers.
func (r *Redactor) Learn(objects ...*object.Object) {
	for _, o := range objects {
		switch {
		case o == nil, isRelease(o):
		case IsSecret(o):
			r.standIns.avoid(o.JSON)
			r.learnEntries(entriesIn(o.JSON))
			r.learnEntries(earlierEntries(value.Field(o.JSON, "metadata")))
		default:
			r.learnEntries(embeddedEntries(o))
			r.learnPart("labels", o.Labels)
			r.learnPart("annotations", o.Annotations)
			for _, section := range o.Sections {
				r.learnPart(section.Name, section.JSON)
			}
		}
	}
}

var partSeed = maphash.MakeSeed()

// learnPart learns from the labels, the annotations or one section of an object. It skips what it has read lately, since most of an
// object is the same from one version to the next.
func (r *Redactor) learnPart(name, text string) {
	const maxParts = 50_000
	sum := maphash.String(partSeed, name) ^ maphash.String(partSeed, text)
	if r.partsRead[sum] {
		return
	}
	if r.partsRead == nil || len(r.partsRead) >= maxParts {
		r.partsRead = map[uint64]bool{}
	}
	r.partsRead[sum] = true
	r.standIns.avoid(text)
	r.learnJSON(text, name, placeOf(name))
}

// isRelease reports whether an object is Helm's packed record, which no text quotes.
func isRelease(o *object.Object) bool { return strings.HasPrefix(o.Name, releasePrefix) && IsSecret(o) }

// Learned counts the values that have been learned. While it stays the same, data that has passed Hide need not pass again.
func (r *Redactor) Learned() int { return r.learned }

// Spare keeps names readable even if a Secret has the same value. It is for names that are shown anyway, such as that of the context.
func (r *Redactor) Spare(names ...string) {
	for _, name := range names {
		if !strings.Contains(r.spared, name) {
			r.spared += name + "\n"
		}
	}
}

// learnEntries learns the values of a Secret. It skips those that are public or common, and short settings such as a user name or a
// port. A setting that could name an object is hidden only where it stands alone.
func (r *Redactor) learnEntries(entries []entry) {
	for _, e := range entries {
		content := strings.TrimSpace(e.content)
		isSetting := plain.EndsInWord(e.key, settingWords...)
		switch {
		case isCommon(content), isCertificate(content), e.key == "namespace":
		case isSetting && (isLetters(content) || isNumber(content)) && !isDistinctive(content):
		case isSetting && isName(content) && len(content) <= maxWord:
			r.learnWord(content)
		default:
			r.learnValue(e.content)
			// The value can be a URL or a whole file, of which a message quotes only the password.
			r.learnText(content)
		}
	}
}

// learnValue learns a value, to be hidden even inside other words. A value that is short and plain enough to appear by chance
// is hidden only where it stands alone.
func (r *Redactor) learnValue(written string) {
	content := strings.TrimSpace(written)
	isPlain := len(content) < minEmbeddedLength || isWords(content) || isNumber(content)
	switch {
	case isPlain && !isDistinctive(content):
		r.learnWord(content)
	case len(content) > maxSearched:
		// It is too long to search for. isKnownWhole recognises it by its hash.
		r.learned++
	case !r.known.has(content):
		if len(r.known.spellings) >= maxSpellings || r.known.size >= maxSpellingBytes {
			// retire moves the values into a Bloom filter, and returns those that are too short to be found there.
			for _, short := range r.known.retire() {
				r.words.add(short)
			}
		}
		r.known.add(written)
		r.learned++
	}
}

func (r *Redactor) learnWord(word string) {
	if r.words.add(word) {
		r.learned++
	}
}

// learnPlaced learns a value that is a credential only by the name of its key. A name can mislead, so ordinary words are not learned.
func (r *Redactor) learnPlaced(content string) {
	isOrdinary := isNumber(content) || (isWords(content) && !isDistinctive(content))
	if !isOrdinary && !isCertificate(content) && len(content) <= maxSearched {
		r.learnValue(content)
	}
}

// learnJSON learns from each scalar in a JSON value, and from JSON inside strings. name is the value's key, and where is that key's place.
func (r *Redactor) learnJSON(text, name string, where place) {
	visit := func(l leaf) {
		written := text[l.start:l.end]
		// Most values are under an ordinary key and have no sign that could start an assignment.
		if l.place == ordinary && consistsOf(written, func(c byte) bool { return !followsName[c] }) {
			return
		}
		content := strings.TrimSpace(value.Text(written))
		switch {
		case value.IsString(written) && holdsJSON(content):
			r.learnJSON(content, l.name, l.place)
		case l.place.holds(content):
			r.placed.add(placedKey(l.name, content))
			r.learnPlaced(content)
		default:
			r.learnText(content)
		}
	}
	leaves{in: value.Walk(text), visit: visit}.walk(text, name, where, 0)
}

// learnText learns the credentials that are assigned inside a text. A rule may later shorten the text, and so cut off the name
// that marks them.
func (r *Redactor) learnText(text string) {
	for _, s := range assignedCredentials(text) {
		r.learnPlaced(text[s.start:s.end])
	}
}

// isDistinctive is false for a value that could also be an ordinary word, such as admin or default.
func isDistinctive(secret string) bool {
	return len(secret) >= 12 || (len(secret) >= 8 && strings.ContainsAny(secret, "0123456789"))
}

func isCommon(content string) bool {
	isWord := slices.ContainsFunc(commonWords, func(word string) bool { return strings.EqualFold(word, content) })
	return isWord || len(content) <= 2 || (len(content) < minWord && isNumber(content))
}

// isCertificate reports whether a value is only certificates, which are public and are copied into many objects.
func isCertificate(content string) bool {
	return strings.HasPrefix(content, "-----BEGIN CERTIFICATE-----") && !strings.Contains(content, "PRIVATE KEY")
}
