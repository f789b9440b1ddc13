package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// maxName bounds the name of a key, a variable or a flag.
const maxName = 128

// place says what the name of a key, a variable or a flag suggests about its value: under which condition that is a credential.
type place int

const (
	// ordinary is for a name that does not suggest a credential.
	ordinary place = iota
	// ifRandom is for names such as key and auth, which mostly hold something else.
	ifRandom
	// unlessName is for names such as secret and credentials, which often hold the name of a Secret.
	unlessName
	// unlessWords is for names such as secretKey, which often hold the name of a key in a Secret.
	unlessWords
	// unlessNumber is for names such as token, which can also hold a count of tokens.
	unlessNumber
	// always is for names such as password and apiKey.
	always
)

var (
	// fillers can follow the word that matters, as in SECRET_KEY_BASE and password.txt. "b" is b64 without its digits.
	fillers = strings.Fields("old new previous current next value base b data txt plain plaintext string raw prod production dev")
	// The word before "key", "secret" or "token" can settle what it is.
	beforeCredential = strings.Fields("api access private encryption license licence signing master client app application " +
		"account auth shared session cookie jwt hmac consumer admin root preshared unseal")
	beforeOrdinary = strings.Fields("public pub topology label annotation cache partition sort primary foreign idempotency tag taint " +
		"continue page sync resume restart reconcile fencing change existing pull tls cert ca password token from")

	// reference matches what only points to a credential: a variable, a template, a file, an address or a stand-in.
	reference = regexp.MustCompile(`^(?:\$\([^)]*\)?|\$\{[^}]*\}*|\$[A-Z_][A-Z0-9_]*|\{\{.*|%[a-z]|<[^>]*>?|\*+|x{3,}|` +
		`\[?(?i:redacted)\]?|\.{0,2}(?:/[a-z0-9_.-]+)+/?|(?:vault|file|env|arn|ref\+\w+):\S+|[a-z][a-z0-9+]*://\S*|\.\.\.|…)$`)
	// switches are the values of a setting, and never a credential.
	switches = strings.Fields("true false yes no on off none null nil enabled disabled required optional auto default")
)

// placeOf rates a name by its last word, so that passwordFile, secretName and tokenTTL are ordinary.
//
// The word before it can settle a doubt: apiKey is a credential, and topologyKey is not. A name in capitals is taken for an
// environment variable, which is more likely to hold the credential itself than a reference to it.
func placeOf(name string) place {
	if len(name) > maxName || !hasHint(name) || isChecksum(name) {
		return ordinary
	}
	words := lists.Map(plain.Words(name), func(word string) string { return strings.TrimRight(word, "0123456789") })
	for len(words) > 1 && slices.Contains(fillers, lists.Last(words)) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return ordinary
	}
	last, before := lists.Last(words), ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	switch {
	// Alone, "pass" can count the tests that passed. proxy_pass is an address in nginx.
	case last == "pass" && before == "":
		return unlessNumber
	case last == "pass":
		if before == "proxy" {
			return ordinary
		}
		return always
	case last == "hash":
		if before == "password" {
			return always
		}
		return ordinary
	}
	// Drop a plural s. That also shortens words such as requirepass, which is why they lack an s below.
	last = strings.TrimSuffix(last, "s")
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(last, ending) })
	}
	isVariable := name == strings.ToUpper(name)
	isCredential := slices.Contains(beforeCredential, before)
	switch {
	case endsIn("password", "passwd", "passphrase", "passcode", "pwd", "requirepas", "dbpas", "storepas", "masterauth", "psk"):
		return always
	case slices.Contains(beforeOrdinary, before):
		// Names such as pullSecret and tlsKey mostly hold the name of a Secret or a file, but can hold the credential itself.
		if last == "secret" || before == "tls" {
			return ifRandom
		}
		return ordinary
	case endsIn("token"):
		return unlessNumber
	case endsIn("apikey", "accesskey", "privatekey", "clientsecret"), last == "key" && isCredential:
		return always
	case last == "key" && before == "secret", last == "secretkey":
		if isVariable {
			return always
		}
		return unlessWords
	case last == "secret", last == "credential":
		if isVariable || (isCredential && last == "secret") {
			return unlessNumber
		}
		return unlessName
	case last == "key", last == "salt", last == "auth", last == "authorization":
		if isVariable {
			return unlessWords
		}
		return ifRandom
	}
	return ordinary
}

// isChecksum knows the names under which charts and Reloader put the checksum of a Secret, so that pods restart when it changes.
func isChecksum(name string) bool {
	return strings.HasPrefix(name, "checksum") || strings.HasPrefix(name, "STAKATER_")
}

// hints are parts of the words that matter, by their first letter.
var hints = [256][]string{'p': {"pass", "pwd", "psk"}, 's': {"secret", "salt"}, 't': {"token"}, 'k': {"key"}, 'c': {"cred"}, 'a': {"auth"}}

// hasHint is a quick test that avoids splitting nearly all names into words. It runs on each key of each object.
func hasHint(name string) bool {
	// Setting this bit turns an ASCII capital into a small letter.
	const lower = 'a' - 'A'
	for i := range len(name) - 2 {
		for _, hint := range hints[name[i]|lower] {
			if name[i+1]|lower == hint[1] && len(name)-i >= len(hint) && strings.EqualFold(name[i:i+len(hint)], hint) {
				return true
			}
		}
	}
	return false
}

// holds reports whether a value in this place is a credential. The value has no white space around it.
func (p place) holds(text string) bool {
	switch {
	case p == ordinary, text == "":
		return false
	case p == ifRandom && !looksRandom(text), p == unlessWords && isWords(text), p == unlessNumber && isNumber(text):
		return false
	case p == unlessName && !looksRandom(text) && (isLetters(text) || isName(text)):
		return false
	}
	isCount := isNumber(text) && len(text) < minWord
	isTime := !isNumber(text) && value.IsTime(text)
	isSwitch := slices.ContainsFunc(switches, func(word string) bool { return strings.EqualFold(word, text) })
	return !isCount && !isTime && !isSwitch && !reference.MatchString(text)
}

// looksRandom reports whether a text is one word with a long run in which letters and digits keep alternating, or which ends in the
// padding of base64.
func looksRandom(text string) bool {
	const minRun, minTurns = 12, 3
	if strings.ContainsAny(text, " \n") {
		return false
	}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("-_.:", r) }) {
		turns := 0
		for i := 1; i < len(run); i++ {
			if isDigit(run[i]) != isDigit(run[i-1]) {
				turns++
			}
		}
		isPadded := strings.HasSuffix(run, "=")
		if len(run) >= minRun && (turns >= minTurns || isPadded) {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

// isJoiner reports whether a character can join the parts of a name.
func isJoiner(c byte) bool { return c == '-' || c == '_' || c == '.' || c == '/' }

func consistsOf(text string, fits func(byte) bool) bool {
	for i := range len(text) {
		if !fits(text[i]) {
			return false
		}
	}
	return true
}

func isLetters(text string) bool { return consistsOf(text, isLetter) }
func isWords(text string) bool {
	return consistsOf(text, func(c byte) bool { return isLetter(c) || isJoiner(c) })
}

// isName reports whether a text could name an object, with or without its namespace.
func isName(text string) bool {
	return strings.Count(text, "/") <= 1 && consistsOf(text, func(c byte) bool {
		return 'a' <= c && c <= 'z' || isDigit(c) || (isJoiner(c) && c != '_')
	})
}

// isNumber also accepts a version.
func isNumber(text string) bool {
	return consistsOf(text, func(c byte) bool { return isDigit(c) || c == '.' })
}
