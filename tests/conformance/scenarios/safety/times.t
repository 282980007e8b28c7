# A time is taken only in a form that Go reads.
$ for time in 2016-12-31T23:59:59Z 2016-12-31T23:59:60Z 2016-12-31T23:59:60+01:00 2016-12-31T23:59:59,5Z 2016-12-31T23:59:59.1234567891Z \
>     2016-12-31T23:59:59+24:00 2016-12-31T23:59:59+25:00 2016-12-31T23:59:59+01:00:30 2016-12-31T23:59:59z 2016-02-30T00:00:00Z; do
>   echo '{"apiVersion":"v1","kind":"Event","metadata":{"name":"a"},"involvedObject":{"namespace":"default"},"firstTimestamp":"'$time'"}' |
>     kubectl create --dry-run=server -f - >/dev/null 2>&1 && echo taken || echo refused
> done | xargs
  taken refused refused taken taken taken refused refused refused refused
$ for time in 2016-12-31T23:59:59.000000Z 2016-12-31T23:59:59.000000+01:00 2016-12-31T23:59:60.000000Z 2016-12-31T23:59:59Z \
>     2016-12-31T23:59:59.000Z 2016-12-31T23:59:59.000000000Z; do
>   echo '{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"a"},"spec":{"renewTime":"'$time'"}}' |
>     kubectl create --dry-run=server -f - >/dev/null 2>&1 && echo taken || echo refused
> done | xargs
  taken taken refused refused refused refused
