# While a resize waits, a quota counts the larger of spec and status, and only the status once it is infeasible.
$ kubectl create quota compute --hard=requests.cpu=4
> cat > used <<'END'
> kubectl get quota compute -o jsonpath='{.status.used.requests\.cpu}'
> END
> cat > resize <<'END'
> kubectl patch pod db --subresource=resize -p '{"spec":{"containers":[{"name":"db","resources":{"requests":{"cpu":"'$1'"}}}]}}'
> END
> cat > report <<'END'
> kubectl patch pod db --subresource=status --type=merge -p '{"status":{"conditions":[{"type":"PodResizePending","status":"True","reason":"'$2'"}],
>   "containerStatuses":[{"name":"db","image":"db:1","resources":{"requests":{"cpu":"'$1'"}}}]}}'
> END
  resourcequota/compute created
~ bash used
  0
$ kubectl run db --image=db:1 --overrides='{"spec":{"schedulerName":"nobody","containers":[{"name":"db","image":"db:1","resources":{"requests":{"cpu":"3"}}}]}}'
> bash report 3 Deferred; bash resize 1
  pod/db created
  pod/db patched
  pod/db patched
= bash used
  3
$ bash report 1 Deferred
  pod/db patched
~ bash used
  1
$ bash resize 4; bash used
  pod/db patched
  4
$ bash report 2 Infeasible
  pod/db patched
~ bash used
  2
