package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/cluster"
)

var errNoCluster = errors.New("no cluster is configured: set KUBECONFIG, pass --kubeconfig or --context, or read files with --from")

// connection is kubectl's flags. Nothing is loaded until connect, so --from needs no kubeconfig.
type connection struct {
	*genericclioptions.ConfigFlags
	log *requestLog
}

// connected is a cluster that is ready for use.
type connected struct {
	client    *cluster.Client
	namespace string
	context   string
	// flags aim a suggested command at the same cluster.
	flags []string
}

func (c connection) connect() (connected, error) {
	loader := c.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return connected{}, fmt.Errorf("kubeconfig: %w", err)
	}
	config, err := c.ToRESTConfig()
	if err != nil && !clientcmd.IsEmptyConfig(err) {
		return connected{}, fmt.Errorf("kubeconfig: %w", err)
	}
	s := connected{context: cmp.Or(*c.Context, raw.CurrentContext)}
	// With nothing configured, client-go would try localhost:8080.
	configured := *c.APIServer != "" || *c.ClusterName != "" || raw.Contexts[s.context] != nil
	if err != nil || (config.Host == clientcmd.ClusterDefaults.Server && !configured) {
		return connected{}, errNoCluster
	}
	if s.namespace, _, err = loader.Namespace(); err != nil {
		return connected{}, fmt.Errorf("kubeconfig: %w", err)
	}
	s.flags = c.aim(s.context)
	config.UserAgent = "kubectl-driftcheck/" + currentVersion()
	config.Wrap(c.log.wrap)
	s.client, err = cluster.New(config)
	return s, err
}

// aim returns the flags that choose this server and this identity. A credential, or the path to one, is never among them.
func (c connection) aim(context string) (flags []string) {
	add := func(name string, values ...string) {
		for _, given := range values {
			if given != "" {
				flags = append(flags, name, given)
			}
		}
	}
	add("--kubeconfig", *c.KubeConfig)
	add("--context", context)
	add("--cluster", *c.ClusterName)
	add("--server", withoutUserInfo(*c.APIServer))
	add("--proxy-url", withoutUserInfo(*c.ProxyURL))
	add("--tls-server-name", *c.TLSServerName)
	add("--certificate-authority", *c.CAFile)
	add("--user", *c.AuthInfoName)
	add("--as", *c.Impersonate)
	add("--as-uid", *c.ImpersonateUID)
	add("--as-group", *c.ImpersonateGroup...)
	add("--as-user-extra", *c.ImpersonateUserExtra...)
	if *c.Insecure {
		flags = append(flags, "--insecure-skip-tls-verify")
	}
	return flags
}

var userInfo = regexp.MustCompile(`^(\w+://)?[^/]*@`)

func withoutUserInfo(server string) string { return userInfo.ReplaceAllString(server, "$1") }
