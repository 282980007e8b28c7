//! `--feature-gates`. Muster has each feature as Kubernetes 1.34 has it by default.
//!
//! The names and defaults are those in kube-apiserver's `--help` and in its metric `kubernetes_feature_enabled`.

use super::arguments::Arguments;

const FLAG: &str = "feature-gates";

const ON_BY_DEFAULT: &str = "\
    APIServerIdentity AggregatedDiscoveryRemoveBetaType AllowParsingUserUIDFromCertAuth \
    AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AuthorizeNodeWithSelectors AuthorizeWithSelectors \
    BtreeWatchCache CRDValidationRatcheting CSIMigrationPortworx ComponentSLIs ConsistentListFromCache \
    CronJobsScheduledAnnotation CustomResourceFieldSelectors DRAAdminAccess DRAPrioritizedList \
    DRAResourceClaimDeviceStatus DRASchedulerFilterTimeout DisableAllocatorDualWrite DisableNodeKubeProxyVersion \
    DynamicResourceAllocation ExternalServiceAccountTokenSigner HonorPVReclaimPolicy InPlacePodVerticalScaling \
    JobBackoffLimitPerIndex JobManagedBy JobPodReplacementPolicy JobSuccessPolicy \
    KubeletServiceAccountTokenForCredentialProviders LoadBalancerIPMode LogarithmicScaleDown \
    MatchLabelKeysInPodAffinity MatchLabelKeysInPodTopologySpread MatchLabelKeysInPodTopologySpreadSelectorMerge \
    MultiCIDRServiceAllocator NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread NodeSwap OpenAPIEnums \
    OrderedNamespaceDeletion PodDeletionCost PodIndexLabel PodLevelResources PodLifecycleSleepAction \
    PodLifecycleSleepActionAllowZero PodObservedGenerationTracking PodReadyToStartContainersCondition \
    PodSchedulingReadiness PortForwardWebsockets PreferSameTrafficDistribution PreventStaticPodAPIReferences \
    ProbeHostPodSecurityStandards ProcMountType RecoverVolumeExpansionFailure RecursiveReadOnlyMounts \
    RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation RemoteRequestHeaderUID \
    ResilientWatchCacheInitialization RetryGenerateName SELinuxChangePolicy SELinuxMountReadWriteOncePod \
    SeparateTaintEvictionController ServiceAccountNodeAudienceRestriction ServiceAccountTokenJTI \
    ServiceAccountTokenNodeBinding ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo \
    ServiceTrafficDistribution SidecarContainers SizeMemoryBackedVolumes StatefulSetAutoDeletePVC \
    StatefulSetSemanticRevisionComparison StorageNamespaceIndex StorageVersionHash StreamingCollectionEncodingToJSON \
    StreamingCollectionEncodingToProtobuf StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks \
    StructuredAuthenticationConfiguration StructuredAuthenticationConfigurationEgressSelector \
    StructuredAuthorizationConfiguration SupplementalGroupsPolicy TokenRequestServiceAccountUIDValidation \
    TopologyAwareHints TranslateStreamCloseWebsocketRequests UserNamespacesSupport VolumeAttributesClass WatchList";

const OFF_BY_DEFAULT: &str = "\
    AllAlpha AllBeta AllowDNSOnlyNodeCSR AllowInsecureKubeletCertificateSigningRequests \
    AllowOverwriteTerminationGracePeriodSeconds AllowServiceLBStatusOnNonLB AllowUnsafeMalformedObjectDeletion \
    CBORServingAndStorage CSIVolumeHealth ClearingNominatedNodeNameAfterBinding ClusterTrustBundle \
    ClusterTrustBundleProjection ComponentFlagz ComponentStatusz ContainerRestartRules ContainerStopSignals \
    CoordinatedLeaderElection CrossNamespaceVolumeDataSource DRAConsumableCapacity DRADeviceBindingConditions \
    DRADeviceTaints DRAExtendedResource DRAPartitionableDevices DeploymentReplicaSetTerminatingReplicas EnvFiles \
    GitRepoVolumeDriver HPAConfigurableTolerance HPAScaleToZero HostnameOverride ImageVolume \
    InPlacePodVerticalScalingAllocatedStatus InPlacePodVerticalScalingExclusiveCPUs \
    InPlacePodVerticalScalingExclusiveMemory InTreePluginPortworxUnregister KMSv1 MaxUnavailableStatefulSet \
    MutableCSINodeAllocatableCount MutatingAdmissionPolicy NodeLogQuery NominatedNodeNameForExpectation \
    PodCertificateRequest PodLogsQuerySplitStreams PodTopologyLabelsAdmission ReduceDefaultCrashLoopBackOffDecay \
    RelaxedServiceNameValidation ResourceHealthStatus SELinuxMount SeparateCacheWatchRPC StorageCapacityScoring \
    StorageVersionAPI StorageVersionMigrator StrictIPCIDRValidation UnknownVersionInteroperabilityProxy \
    UserNamespacesPodSecurityStandards WatchFromStorageWithoutResourceVersion";

/// Features that are always on, and whose gates are gone. Suites that were written for an older release still name them.
const GRADUATED: &str = "\
    APIListChunking APIPriorityAndFairness AdmissionWebhookMatchConditions CronJobTimeZone \
    CustomResourceValidationExpressions ElasticIndexedJob EphemeralContainers JobMutableNodeSchedulingDirectives \
    JobPodFailurePolicy JobReadyPods JobTrackingWithFinalizers MinDomainsInPodTopologySpread OpenAPIV3 \
    PDBUnhealthyPodEvictionPolicy PodDisruptionConditions PodSecurity ServerSideApply ServerSideFieldValidation \
    StatefulSetStartOrdinal ValidatingAdmissionPolicy";

/// These belong to other programs, or change only how an API server does its work and not what it answers.
const WITHOUT_EFFECT: &str = "\
    APIResponseCompression APIServerTracing APIServingWithRoutine CPUManagerPolicyAlphaOptions \
    CPUManagerPolicyBetaOptions CPUManagerPolicyOptions ClientsAllowCBOR ClientsPreferCBOR \
    CloudControllerManagerWebhook ConcurrentWatchObjectDecode ContainerCheckpoint ContextualLogging \
    CustomCPUCFSQuotaPeriod DeclarativeValidation DeclarativeValidationTakeover DetectCacheInconsistency \
    DisableCPUQuotaWithExclusiveCPUs EventedPLEG ExecProbeTimeout GracefulNodeShutdown \
    GracefulNodeShutdownBasedOnPodPriority ImageMaximumGCAge InOrderInformers InformerResourceVersion \
    KubeletCgroupDriverFromCRI KubeletCrashLoopBackOffMax KubeletEnsureSecretPulledImages KubeletFineGrainedAuthz \
    KubeletInUserNamespace KubeletPSI KubeletPodResourcesDynamicResources KubeletPodResourcesGet \
    KubeletPodResourcesListUseActivePods KubeletRegistrationGetOnExistsOnly KubeletSeparateDiskGC KubeletTracing \
    ListFromCacheSnapshot LocalStorageCapacityIsolationFSQuotaMonitoring LoggingAlphaOptions LoggingBetaOptions \
    MemoryManager MemoryQoS PodAndContainerStatsFromCRI QOSReserved ReloadKubeletServerCertificateFile \
    RotateKubeletServerCertificate RuntimeClassInImageCriApi SchedulerAsyncAPICalls SchedulerAsyncPreemption \
    SchedulerPopFromBackoffQ SchedulerQueueingHints SizeBasedListCostEstimate SystemdWatchdog \
    TopologyManagerPolicyAlphaOptions TopologyManagerPolicyBetaOptions TopologyManagerPolicyOptions \
    UnauthenticatedHTTP2DOSMitigation WatchCacheInitializationPostStartHook WatchListClient WinDSR WinOverlay \
    WindowsCPUAndMemoryAffinity WindowsGracefulNodeShutdown WindowsHostNetwork";

/// The gates that Muster can set either way.
pub struct Features {
    pub aggregated_discovery: bool,
}

pub fn take(arguments: &mut Arguments) -> anyhow::Result<Features> {
    let mut features = Features { aggregated_discovery: true };
    for (given, is_on) in arguments.take_switches(FLAG)? {
        let gate = given.strip_prefix("kube:").unwrap_or(&given);
        let is_in = |list: &str| list.split(' ').any(|name| name == gate);
        let default =
            if is_in(ON_BY_DEFAULT) || is_in(GRADUATED) { Some(true) } else { is_in(OFF_BY_DEFAULT).then_some(false) };
        let why = match default {
            None if gate == "AggregatedDiscoveryEndpoint" => {
                features.aggregated_discovery = is_on;
                continue;
            }
            None if is_in(WITHOUT_EFFECT) => continue,
            None => "Kubernetes 1.34 has no such gate",
            // Unlike other gates, this one leaves the beta features at their defaults only while it is not given.
            Some(_) if gate == "AllBeta" => "Muster has each beta feature at its default",
            Some(default) if default == is_on => continue,
            Some(true) => "Muster cannot switch this feature off",
            Some(false) => "Muster does not have this feature",
        };
        arguments.object(FLAG, &format!("{gate}={is_on}"), why);
    }
    Ok(features)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_is_accepted_at_its_default_or_where_it_changes_no_answer() {
        for (value, is_accepted) in [
            ("JobManagedBy=true,kube:ImageVolume=false,ValidatingAdmissionPolicy=true", true),
            ("EventedPLEG=true,APIResponseCompression=false", true),
            ("JobManagedBy=false,JobManagedBy=true", true),
            ("JobManagedBy=false", false),
            ("MutatingAdmissionPolicy=true", false),
            ("AllAlpha=true", false),
            ("AllBeta=false", false),
            ("JobManagedByy=true", false),
        ] {
            let mut arguments = Arguments::of(&format!("--{FLAG}={value}"));
            assert!(take(&mut arguments).unwrap().aggregated_discovery);
            assert_eq!(arguments.into_objections().is_empty(), is_accepted, "{value}");
        }
    }
}
