-- An id comes from a header if there is one, else from the path, else from the message.
with records as (
    select
        source_id, pos, ts, ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL'][level] as level,
        host, logger, thread, message, fields, app_id, container_id
    from _logs
    union all by name
    select
        source_id, pos, ts, host,
        concat_ws(' ', client, method, url, protocol, status, bytes) as message,
        fields
    from _http_requests
)
select
    ts,
    level,
    host,
    logger,
    thread,
    message,
    fields::json as fields,
    coalesce(
        app_id,
        'application_' || nullif(regexp_extract(container_id, '^container_(?:e\d+_)?(\d+_\d+)_', 1), ''),
        path_app_id,
        case when contains(message, '_') then 'application_' || nullif(regexp_extract(
            message, '(?:application|appattempt|container(?:_e\d+)?|job|task|attempt)_(\d{13}_\d{4,})', 1
        ), '') end
    ) as app_id,
    coalesce(
        container_id,
        path_container_id,
        case when contains(message, 'container_')
            then nullif(regexp_extract(message, 'container_(?:e\d+_)?\d+_\d+_\d+_\d+'), '')
        end
    ) as container_id,
    source_id,
    path,
    pos
from records
join _text_sources using (source_id)
