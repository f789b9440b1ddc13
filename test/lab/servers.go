package lab

import (
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// AddServer starts one more API server on the same etcd, and returns the administrator's configuration for it.
// Its history begins now. Stop ends it.
func (l *Lab) AddServer() (*rest.Config, error) {
	first := l.env.ControlPlane.GetAPIServer()
	server := &envtest.APIServer{
		Path:         first.Path,
		EtcdURL:      first.EtcdURL,
		CertDir:      first.CertDir,
		StartTimeout: first.StartTimeout,
		StopTimeout:  first.StopTimeout,
	}
	server.Authn = first.Authn
	configure(server)
	if err := server.Start(); err != nil {
		return nil, err
	}
	l.stops = append(l.stops, server.Stop)
	config := rest.CopyConfig(l.Config)
	config.Host = server.SecureServing.URL("https", "/").String()
	return config, nil
}

// configure sets the flags that all API servers of a lab share.
func configure(server *envtest.APIServer) {
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16").
		// Open watches would otherwise hold up a stop for a minute.
		Set("shutdown-send-retry-after", "true")
}
